from playwright.sync_api import expect

from tests.support.live_server import PASSWORD


def test_teacher_invitation_class_assignment_and_removal(
    page, browser, live_server, check_page, owner, bank
):
    for name in ("Year 4 Oak", "Year 5 Elm"):
        owner.workspace.classes.create(name=name)
    page.goto(live_server.url)
    page.locator(".account-menu summary").click()
    check_page(page, "account-menu")
    page.get_by_role("link", name="Colleagues").click()
    page.get_by_label("Their name").fill("Maths teacher")
    page.get_by_role("button", name="Make a link").click()
    check_page(page, "invitation-link")
    link = page.locator("#link").inner_text()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy the link").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == link
    page.get_by_role("link", name="Done").click()
    check_page(page, "colleagues")

    with browser.new_context() as context:
        teacher_page = context.new_page()
        teacher_page.goto(link)
        check_page(teacher_page, "join")
        teacher_page.get_by_label("User name").fill("maths")
        teacher_page.get_by_label("Password").fill(PASSWORD)
        teacher_page.get_by_label("The same again").fill(PASSWORD)
        teacher_page.get_by_role("button", name="Create my account").click()
        teacher_page.locator(".account-menu summary").click()
        expect(teacher_page.get_by_role("link", name="Colleagues")).to_have_count(0)
        teacher_page.get_by_role("link", name="Your account").click()
        check_page(teacher_page, "account")

        page.reload()
        page.get_by_role("link", name="Maths teacher").click()
        page.get_by_role("link", name="Choose their classes").click()
        page.get_by_label("Year 4 Oak").check()
        check_page(page, "colleague-classes")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_text("Year 4 Oak")).to_be_visible()
        check_page(page, "colleague")
        page.get_by_role("link", name="Remove this colleague").click()
        page.get_by_role("button", name="Remove").click()
        expect(page.get_by_text("can no longer sign in")).to_be_visible()

        teacher_page.reload()
        expect(teacher_page.get_by_role("heading", name="Sign in")).to_be_visible()
        check_page(teacher_page, "sign-in")
        teacher_page.get_by_role("link", name="Forgotten your password?").click()
        check_page(teacher_page, "forgotten-password")

    page.goto(live_server.url + "/log/")
    expect(page.get_by_text("Removed Maths teacher")).to_be_visible()
    check_page(page, "log")
