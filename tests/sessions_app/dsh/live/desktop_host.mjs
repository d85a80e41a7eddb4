// Stands in for an Electron main process that has agents but none of DSH's other services.
const { apply } = await import(process.argv[2]);
process.type = "browser";
const ctx = {
  inject: (_, start) => start(ctx),
  effect: (start) => start(),
  on() {},
  get() {},
  agents: { list: () => [{ id: "a", status: "idle", session: { header: {} } }] },
};
apply(ctx);
process.stdin.resume();
