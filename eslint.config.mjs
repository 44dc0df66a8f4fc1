import { readFileSync } from "node:fs";

import js from "@eslint/js";

// Every script is checked unless tsconfig.json excludes it.
const { exclude } = JSON.parse(readFileSync(new URL("tsconfig.json", import.meta.url), "utf8"));

export default [
  { ignores: exclude },
  js.configs.recommended,
  {
    // Pages open from disk, where modules do not load. So scripts share their top-level names, and tsc checks those.
    languageOptions: { sourceType: "script" },
    rules: { "no-undef": "off", "no-unused-vars": ["error", { vars: "local" }], eqeqeq: "error", "no-var": "error", "prefer-const": "error" },
  },
];
