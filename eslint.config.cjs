// CommonJS, so that NODE_PATH can lead to the packages in the cache.
const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { files: ["web/**"], languageOptions: { sourceType: "script", globals: globals.browser } },
  { ignores: ["web/**"], languageOptions: { globals: globals.node } },
];
