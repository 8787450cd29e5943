"""Excel workbooks."""

from io import BytesIO

from prompt_eval.documents.tables import Table, read_table


def read_workbook(content: bytes, path: str) -> Table:
    import openpyxl

    sheet = openpyxl.load_workbook(BytesIO(content), read_only=True, data_only=True).worksheets[0]
    cells = (["" if cell is None else str(cell) for cell in row] for row in sheet.iter_rows(values_only=True))
    return read_table(enumerate(cells, start=1), path)
