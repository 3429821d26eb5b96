"""Samejima's 24 hypothetical items with content, as a file and as simulated responses."""

import numpy as np

from itembank.examples import load_samejima_items
from itembank.graded_items import build_item_model

ITEMS = load_samejima_items("hypothetical")
MODEL = build_item_model(ITEMS)
RUBRIC = "No attempt.,A true statement.,A reason.,A whole argument."


def build_bank_csv():
    rows = (
        f"{item.code},{item.discrimination},{','.join(map(str, item.thresholds))},"
        f"Explain why ${index} \\times 2$ is even.,marked,{('Proof', 'Number')[index % 2]},{RUBRIC}"
        for index, item in enumerate(ITEMS, 1)
    )
    return "\n".join(["item,a,b1,b2,b3,text,kind,topic,guide_0,guide_1,guide_2,guide_3", *rows])


def build_responses_csv(person_count, mean=0.0, sd=1.0, item_slice=slice(None)):
    rng = np.random.default_rng(1)
    scores = MODEL.simulate_scores(rng.normal(mean, sd, person_count), rng)[:, item_slice]
    header = ",".join(["person", *(item.code for item in ITEMS[item_slice])])
    rows = (f"p{index}," + ",".join(map(str, row)) for index, row in enumerate(scores.tolist()))
    return "\n".join([header, *rows])
