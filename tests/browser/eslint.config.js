import js from "@eslint/js";
import globals from "globals";

// Paths start at the repository's root.
export default [
  js.configs.recommended,
  { languageOptions: { globals: globals.browser }, rules: { eqeqeq: "error", "prefer-const": "error" } },
  { files: ["tests/browser/**"], languageOptions: { globals: globals.node } },
];
