// CommonJS, so that NODE_PATH can lead to the packages in the cache.
const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { files: ["web/**"], languageOptions: { globals: globals.browser } },
  { files: ["web/flamegraph.js"], languageOptions: { sourceType: "script" } },
  { ignores: ["web/**"], languageOptions: { globals: globals.node } },
];
