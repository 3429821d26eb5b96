# The API's field names, which never follow a rename.
ITEM_BODY = {
    "code": "G1",
    "kind": "single",
    "text": "Which?",
    "choices": ["x", "y"],
    "answers": ["A"],
    "tolerance": 0.5,
    "passage": "Read.",
    "guide": ["none", "some", "all"],
    "topic": "Algebra",
    "tags": ["t"],
    "enemies": [],
    "status": "draft",
    "difficulty_logits": 0.25,
    "se_logits": 0.1,
    "provenance": "calibrated",
    "a": 1.5,
    "b": [-0.5, 1.0],
    "link": "normal",
}


def test_every_field_is_saved_and_returned_under_its_documented_name(api):
    body = ITEM_BODY | {"bank": api.request_json("post", "banks/", {"name": "New"})["id"]}
    item = api.request_json("get", f"items/{api.request_json('post', 'items/', body)['id']}/")
    assert item == body | {"id": item["id"], "version": 1, "revision": item["revision"]}
