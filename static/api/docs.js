"use strict";

const root = document.getElementById("api-docs");

SwaggerUIBundle({
  domNode: root,
  url: root.dataset.schema,
  deepLinking: false, // it puts a link inside each button, which screen readers cannot reach
  validatorUrl: null, // by default it sends the schema's address to a public validator
  defaultModelsExpandDepth: -1, // each answer shows its own schema
  syntaxHighlight: false, // its colours for numbers are too faint
  requestInterceptor(request) {
    if (request.method && request.method !== "GET") request.headers["X-CSRFToken"] = root.dataset.csrf;
    return request;
  },
});
