// The token, which is kept for this tab only and travels only in the Authorization header.
"use strict";

const TOKEN_KEY = "linserve-token";

const storedToken = () => sessionStorage.getItem(TOKEN_KEY);

function forgetToken() {
  sessionStorage.removeItem(TOKEN_KEY);
  showScreen();
}

function showTokenForm(main) {
  const refused = storedToken() !== null;
  sessionStorage.removeItem(TOKEN_KEY);
  const form = add(add(main, "section", [], "sign-in"), "form");
  heading(form, "This server needs a token", "It needs the role predict, or a higher one. It is kept until you close this tab.");
  if (refused) drawError(form, "The server did not accept that token.");
  const input = Object.assign(element("input"), {
    id: "token", type: "password", required: true, autocomplete: "off", pattern: "\\s*[!-~]+\\s*",
    title: "One word of ASCII characters, without its role",
  });
  add(form, "label", ["Token", input]);
  add(form, "button", "Continue", "primary");
  form.onsubmit = (event) => {
    event.preventDefault();
    sessionStorage.setItem(TOKEN_KEY, input.value.trim());
    showScreen();
  };
}
