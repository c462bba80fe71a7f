"""What a user does on many pages, and what a test reads from them."""

from playwright.sync_api import expect


def click(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def choose_files(page, button, files):
    with page.expect_file_chooser() as choosing:
        click(page, button)
    choosing.value.set_files(files)


def jpeg_file(content, name="query.jpg"):
    return {"name": name, "mimeType": "image/jpeg", "buffer": content}


def titles(page):
    return page.locator(".tile .caption > span")


def tile(page, title):
    return page.locator(".tile").filter(has=page.get_by_text(title, exact=True))


def select(page, *wanted):
    for title in wanted:
        tile(page, title).hover()
        tile(page, title).get_by_role("checkbox").click()


def tag_in_dialog(page, concept):
    page.get_by_role("dialog").get_by_label("Concept").fill(concept)
    page.keyboard.press("Enter")
    expect(page.locator(".notice")).to_contain_text(f"tagged “{concept}”")


def drag(page, locator, *stops):
    """Through points given as shares of the element's width and height."""
    box = locator.bounding_box()
    first, *others = [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in stops]
    page.mouse.move(*first)
    page.mouse.down()
    for point in others:
        page.mouse.move(*point, steps=3)
    page.mouse.up()


def tab_to(page, locator):
    expect(locator).to_be_attached()
    for _ in range(80):
        if locator.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"The Tab key never reached {locator}")


def decisions(site, concept):
    """What the API says: {title: present}."""
    images = site.api.get("/images", params={"limit": 1000}).json()["items"]
    return {
        image["metadata"]["title"]: tag["present"]
        for image in images
        for tag in image["tags"]
        if tag["concept"] == concept
    }
