// The page's scripts are joined into one, so each declares what it takes from the others and gives.
import css from "@eslint/css";
import js from "@eslint/js";
import globals from "globals";

const rules = {
  ...js.configs.recommended.rules,
  eqeqeq: "error",
  "prefer-const": "error",
  "max-lines-per-function": ["error", 40],
};

// Names and output from a run must stay text.
const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property }));

export default [
  {
    files: ["**/src/analysis/views/page/*.js"],
    languageOptions: { sourceType: "script", globals: globals.browser },
    rules: { ...rules, "no-restricted-properties": ["error", ...markup] },
  },
  {
    files: ["**/tests/page/*.js"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
    rules,
  },
  { files: ["**/*.css"], language: "css/css", ...css.configs.recommended },
];
