import json

import jsonschema
import pytest

from seatrial.report.document import as_json
from seatrial.report.schemas import DOCUMENTS, FOLDER, schema_of
from tests.unit.report.builders import case, failed_case, result, short_case, waiver


@pytest.mark.parametrize("name", DOCUMENTS)
def test_the_published_schema_is_current(name):
    current = schema_of(DOCUMENTS[name])
    assert (FOLDER / name).read_text() == current, "run: python -m seatrial.report.schemas"


def test_the_schema_takes_a_result_and_refuses_one_without_its_standing():
    schema = json.loads((FOLDER / "result.json").read_text())
    document = json.loads(as_json(result(case(), failed_case(), short_case(), waivers=[waiver()])))
    jsonschema.validate(document, schema)
    del document["standing"]
    with pytest.raises(jsonschema.ValidationError, match="standing"):
        jsonschema.validate(document, schema)


def test_a_number_that_is_not_finite_leaves_the_document_valid_json():
    text = as_json(result(case(curves={"loss": [float("nan"), 1.0]})))
    assert json.loads(text)["cases"][0]["curves"] == {"loss": [None, 1.0]}
