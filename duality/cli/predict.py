"""`duality predict`: a saved SVM, applied to a new file."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from duality.cli.shared import output_to_stderr, print_message, require_destination


def predict(
    model: Annotated[Path, typer.Argument(help="A model from `duality svm --save`.")],
    data: Annotated[
        Path, typer.Argument(help="A file like the training file. Labels may be absent.")
    ],
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Save as .csv, in place of printing.")
    ] = None,
) -> int:
    """Predict each row of a file with a saved SVM, and print the predictions as CSV.

    The file is encoded and scaled as the training file was. If it has labels, the accuracy or
    error is printed on standard error.
    """
    import numpy as np

    from duality.report.output.saving import write_atomically
    from duality.report.output.spreadsheet import to_csv
    from duality.svm.prediction.accuracy import scored_part
    from duality.svm.prediction.model_file import load_model
    from duality.svm.problem.arguments import as_points

    if output is not None:
        require_destination(output, ".csv", "the predictions", (model, data))
    saved = load_model(model)
    if saved.verdict != "verified":
        print_message("warning", f"{model.name}: the verdict on this fit was {saved.verdict}")
    new = saved.encoding.read(data, labelled=False)
    for note in new.notes:
        print_message("warning", f"{data.name}: {note}")
    if new.missing:
        print_message("warning", f"{data.name}: {new.missing}. Such a row gets no prediction")
    with output_to_stderr():
        found = saved.predictor.predict(as_points(new.X, data.name), new.beyond)
    scored = new.kept if saved.encoding.target == "none" else new.labelled
    if scored.any():
        name = scored_part(data.name, scored)
        print_message("note", saved.predictor.score(found[scored], new.y[scored], name))
    cells = np.where(new.kept, found.astype(object), np.array(None)).tolist()
    text = to_csv(("row", "prediction"), enumerate(cells))
    if output is None:
        sys.stdout.write(text.replace("\r\n", "\n"))
    else:
        write_atomically(output, text.encode())
    return 0
