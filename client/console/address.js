// A screen's address: #/models/NAME/VERSION/TAB?KEY=VALUE, or #/train. It is a fragment, so it never
// reaches the server or a log.
"use strict";

function currentAddress() {
  const [path, ...query] = location.hash.slice(1).split("?");
  const [, section, name, version, tab = ""] = path.split("/");
  return {path, section, name, version, tab, query: new URLSearchParams(query.join("?"))};
}

// Names and aliases have only characters that an address may hold.
const addressOf = (...parts) => ["#/models", ...parts].join("/");
const parameter = (key) => currentAddress().query.get(key) ?? "";

// Records a choice in the address, and draws nothing.
function setParameter(key, value) {
  const {path, query} = currentAddress();
  if (value === parameter(key)) return;
  if (value === "") query.delete(key);
  else query.set(key, value);
  history.replaceState(null, "", `#${path || "/"}${String(query) && `?${query}`}`);
}
