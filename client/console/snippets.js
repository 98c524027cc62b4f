// One typed row as a request, and as the curl and Python that send the same. A row is a list of
// [input, cell].
"use strict";

function tableColumn([input, cell]) {
  const {name, width, sparse} = input;
  if (sparse) return {name, sparse_vectors: {...cell, row_starts: [0, cell.indices.length]}};
  if (input.type === "COLUMN_TYPE_VECTOR") {
    return {name, dense_vectors: {width: cell?.length ?? width, doubles: cell ?? Array(width).fill("NaN")}};
  }
  if (cell === null) return {name, strings: {values: [""]}, missing_rows: [0]};
  return {name, [typeof cell === "number" ? "numbers" : "strings"]: {values: [cell]}};
}

// JSON rows are easier to read, but have no form for a sparse vector.
function predictRequest(model, row, options) {
  const data = row.some(([{sparse}]) => sparse) ? {table: {columns: row.map(tableColumn)}} :
    {rows: [Object.fromEntries(row.map(([{name}, cell]) => [name, cell]))]};
  return {model: pinnedName(model), ...data, options};
}

const shellQuoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

const tokenFlag = () => storedToken() ? '  --header "Authorization: Bearer $LINSERVE_TOKEN" \\\n' : "";

function curlSnippet(request) {
  return `curl ${shellQuoted(methodUrl("Predict"))} \\\n${tokenFlag()}  --json ${shellQuoted(JSON.stringify(request))}`;
}

// JSON's strings, numbers and lists are Python's too.
function pythonColumn([{type, width, sparse}, cell]) {
  const literal = JSON.stringify;
  if (sparse) return `csr_matrix((${literal(cell.values)}, ${literal(cell.indices)}, [0, ${cell.indices.length}]), shape=(1, ${width}), dtype=float)`;
  if (cell !== null) return `[${literal(cell)}]`;
  return type === "COLUMN_TYPE_VECTOR" ? `[[float("nan")] * ${width}]` : "[None]";
}

function pythonSnippet(model, row, {reasons, interval_level}) {
  const options = (reasons ? `, reasons=${reasons}` : "") + (interval_level ? `, interval=${interval_level}` : "");
  return [
    "import os",
    "",
    "import linserve",
    ...row.some(([{sparse}]) => sparse) ? ["from scipy.sparse import csr_matrix"] : [],
    "",
    "# The address is that of gRPC. The client also reads LINSERVE_TOKEN.",
    `client = linserve.Client(os.environ.get("LINSERVE_SERVER", "${location.hostname}:50051"))`,
    "row = {",
    ...row.map((column) => `    ${JSON.stringify(column[0].name)}: ${pythonColumn(column)},`),
    "}",
    `answer = client.predict_table("${pinnedName(model)}", row${options})`,
    "print(answer.T.to_string())",
  ].join("\n");
}

function drawSnippet(name, text) {
  const section = panel(name, "");
  section.classList.add("snippet");
  const code = Object.assign(add(section, "pre", text), {tabIndex: 0});
  // Only HTTPS and localhost have a clipboard. Elsewhere the text is left selected.
  const copy = section.insertBefore(button("Copy", async () => {
    getSelection().selectAllChildren(code);
    copy.textContent = await navigator.clipboard?.writeText(text).then(() => "Copied", () => "") || "Selected";
  }), code);
}
