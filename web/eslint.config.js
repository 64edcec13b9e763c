import typescript from "typescript-eslint";

export default [
  ...typescript.configs.strict,
  { rules: { "no-restricted-properties": ["error", { property: "innerHTML", message: "Users' text stays text." }] } },
];
