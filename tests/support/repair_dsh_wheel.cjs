// The 0.2.1rc2 wheel nests one package where its workspace controller cannot find it; without it the web UI fails.
const name = "@deepseek-ai/dsh-host-directory-picker";
const url = `file:///snapshot/node/node_modules/@deepseek-ai/dsh/node_modules/${name}-native/node_modules/${name}/lib/index.js`;

require("node:module").registerHooks({
  resolve: (specifier, context, next) =>
    specifier === name ? { url, format: "module", shortCircuit: true } : next(specifier, context),
});
