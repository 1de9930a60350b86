"""What a form can offer: workflows and models."""

from typing import Any

from fastapi import APIRouter

from smallfolk.library import collection_names
from smallfolk.models import locate
from smallfolk.runs.checks import suggestions
from smallfolk.web.api.shared import Served

router = APIRouter(tags=["choices"])


@router.get("/workflows")
async def list_workflows(served: Served) -> list[dict[str, Any]]:
    """Each with its `parameters` as a JSON schema. A `sequel` goes on from an earlier run."""
    return served.describe()


@router.post("/workflows/{name}/suggestions")
def suggest(name: str, arguments: dict[str, Any], served: Served) -> dict[str, list[str]]:
    """Given the arguments so far, values to offer for each parameter that is marked `x-suggests`."""
    workflow = served.find(name, arguments)
    collections = {parameter: collection_names() for parameter in workflow.parameters_of("collection")}
    return collections | suggestions(workflow, arguments)


@router.get("/models")
def list_models(served: Served) -> dict[str, Any]:
    """The catalogue and what is on this device. A run may also name any other that `--model` takes."""
    models = locate.listing()
    for model in models:
        model["downloaded"] = bool(model.pop("path"))
    return {"default": served.model, "auto": locate.auto_choice().name, "models": models}
