// Searches a Borso archive from another site, as a visitor. Never put a key in a page.

const root = document.querySelector("[data-borso]");
const api = `${root.dataset.borso}/api/v1`;
const [form, status, list] = ["form", "[role=status]", "ul"].map((s) => root.querySelector(s));
let latest = new AbortController();

async function show(heading, path, request) {
  latest.abort();
  const { signal } = (latest = new AbortController());
  status.textContent = "Searching…";
  try {
    const answer = await fetch(api + path, { ...request, signal });
    const body = await answer.json();
    if (!answer.ok) throw new Error(body.detail);
    const images = body.results ?? body.items;
    list.replaceChildren(...images.map(tile));
    status.textContent = images.length ? heading : "Nothing was found.";
  } catch (error) {
    if (!signal.aborted) status.textContent = error.message;
  }
}

function tile(image) {
  const [item, button, picture] = ["li", "button", "img"].map((tag) => document.createElement(tag));
  const title = image.metadata.title ?? image.name;
  const thumbnail = (size) => `${api}/images/${image.id}/thumbnail?size=${size}`;
  picture.srcset = `${thumbnail(160)}, ${thumbnail(320)} 2x`;
  picture.alt = "";
  button.append(picture, title); // as text: a catalogue may hold anything
  button.onclick = () => show(`Works like ${title}`, `/images/${image.id}/similar?limit=24`);
  item.append(button);
  return item;
}

form.onsubmit = (event) => {
  event.preventDefault();
  const query = new URLSearchParams({ q: form.words.value, limit: 24 });
  show("Choose a work to see others like it.", `/images?${query}`);
};

form.picture.onchange = () => {
  const body = new FormData();
  body.append("file", form.picture.files[0]);
  show("Works like your picture", "/search?limit=24", { method: "POST", body });
};

form.requestSubmit();
