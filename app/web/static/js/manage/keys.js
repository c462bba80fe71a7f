import { get, post, remove } from "../core/api.js";
import { button, el, field, fill, form, section, select } from "../core/dom.js";
import { confirmLoss } from "../core/notices.js";
import { capitalised, moment } from "../core/words.js";

const ROLES = ["curator", "viewer", "admin"].map((role) => [role, capitalised(role)]);
const LEAD =
  "A viewer searches and exports, a curator also adds and tags, and an admin also manages keys and descriptors. A key's name signs its work.";

export async function keysSection(signal) {
  const [list, fresh] = [el("ul.lines"), el("div")];
  const load = async () => fill(list, (await get("/keys", {}, signal)).items.map(row));

  function row({ id, name, role, created_at }) {
    async function revoke() {
      const text = "Whoever uses it is signed out at once. Their tags and edits stay.";
      if (await confirmLoss(`Revoke “${name}”?`, text, "Revoke"))
        await remove(`/keys/${id}`).then(load);
    }
    const about = el(
      "span",
      el("strong", name),
      el("small", `${capitalised(role)}, since ${moment(created_at)}`),
    );
    return el("li", about, button("Revoke", revoke, { "aria-label": `Revoke ${name}` }));
  }

  async function create(values) {
    const { name, key } = await post("/keys", values);
    const secret = el("input", { readonly: true, value: key, onfocus: () => secret.select() });
    fill(
      fresh,
      el(
        "div.banner",
        field(`The key for ${name}`, secret, "Copy it now. It is shown only this once."),
      ),
    );
    secret.focus();
    creating.reset();
    await load();
  }

  const creating = form(
    { class: "inline" },
    create,
    field(
      "Name",
      el("input", { name: "name", required: true, maxlength: 100, autocomplete: "off" }),
    ),
    field("Role", select({ name: "role" }, ROLES)),
    el("button", "Make a key"),
  );
  await load();
  return section("Keys", el("p.muted", LEAD), list, creating, fresh);
}
