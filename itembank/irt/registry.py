"""The response models by stored name, and the factory for them."""

from collections.abc import Sequence

from itembank.irt.base import ItemParameters, ModelType, ResponseModel
from itembank.irt.graded.model import Graded
from itembank.irt.rasch.model import Rasch

MODEL_TYPES: dict[str, ModelType] = {Rasch.name: Rasch, Graded.name: Graded}  # simplest first


def build_model(
    name: str, parameters: Sequence[ItemParameters], link: str | None = None
) -> ResponseModel:
    return MODEL_TYPES[name].from_parameters(parameters, link)


def find_model_type(*, is_polytomous: bool, has_discrimination: bool = False) -> ModelType:
    """Return the simplest model with these capabilities, for a file that does not name its own."""
    return next(
        model_type
        for model_type in MODEL_TYPES.values()
        if model_type.is_polytomous >= is_polytomous
        and model_type.has_discrimination >= has_discrimination
    )
