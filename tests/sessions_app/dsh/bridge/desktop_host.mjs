// Stands in for an Electron main process that has agents but none of DSH's other services, unless asked to take text.
const { apply } = await import(process.argv[2]);
process.type = "browser";
// A session's id is the format of its log.
const resolveAgent = (id) => ({
  agent: { session: { header: { version: Number(id) } }, followup: ({ source }) => console.log(source.kind) },
});
const ctx = {
  inject: (_, start) => start(ctx),
  effect: (start) => start(),
  on() {},
  get: (service) => (service === "sessionController" && process.argv[3] ? { resolveAgent } : undefined),
  agents: { list: () => [{ id: "a", status: "idle", session: { header: {} } }] },
};
apply(ctx);
process.stdin.resume();
