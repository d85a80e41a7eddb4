// Gives each new session a background job that runs until it is killed. DSH's own jobs need a shell sandbox,
// which many containers lack.
export function apply(root) {
  root.inject(["agents", "jobs"], (ctx) => {
    ctx.on("agent/status", ({ agent, status }) => {
      if (status !== "running" || ctx.jobs.list(agent.id).length) return;
      const { promise: done, resolve } = Promise.withResolvers();
      const run = () => ({ done, cancel: () => resolve({ status: "killed" }) });
      ctx.jobs.start({ kind: "test", label: "endless", owner: agent.id, run });
    });
  });
}
