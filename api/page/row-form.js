// A field for each feature. `onChange` gets a Map: null is missing, and undefined is not yet given.

export function buildRowForm(parent, features, start, onChange) {
  const row = new Map(Object.entries(start ?? {}));
  parent.replaceChildren(...features.map((feature) => {
    const label = document.createElement("label");
    const listed = feature.type === "boolean" ? [true, false] : feature.values;
    const { field, read } = (listed ? choiceField : numberField)(feature, row, listed);
    field.addEventListener("input", () => onChange(row.set(feature.name, read())));
    label.append(`${feature.name} `, field);
    return label;
  }));
  onChange(row);
}

function choiceField(feature, row, listed) {
  const values = [undefined, ...listed, ...(feature.missing ? [null] : [])];
  const field = document.createElement("select");
  field.append(...values.map((value) => new Option(value === null ? "missing" : value ?? "")));
  field.selectedIndex = values.indexOf(row.get(feature.name));
  return { field, read: () => values[field.selectedIndex] };
}

function numberField(feature, row) {
  // A date stays text, as in the tree file, and such text sorts as the days do.
  const isDate = feature.type === "date";
  const field = Object.assign(document.createElement("input"), isDate ? { type: "date" } : { type: "number", step: "any" });
  field.value = row.get(feature.name) ?? "";
  field.placeholder = feature.missing ? "missing" : "";
  const read = () => (field.value === "" ? (feature.missing ? null : undefined) : isDate ? field.value : field.valueAsNumber);
  row.set(feature.name, read());
  return { field, read };
}
