import dashboard from '../../../instrumentation/monitoring/dashboard.json' with { type: 'json' };

/** Every query of the dashboard, named by its panel and its letter. */
export const QUERIES = new Map([
  ...dashboard.panels.flatMap(({ title, targets = [] }) =>
    targets.map(({ refId, expr }) => [`${title} ${refId}`, expr] as const),
  ),
  ...dashboard.annotations.list.map(({ name, target }) => [name, target.expr] as const),
]);

export const VARIABLES = dashboard.templating.list.filter(({ type }) => type === 'query');

/** Fills in variables as Grafana does. A variable with no entry in `chosen` is set to All. */
export function interpolate(query: string, intervals: Record<string, string>, chosen: Record<string, string[]> = {}) {
  const literal = (text: string) => text.replace(/[$()*+./?[\\\]^{|}]/g, '\\$&');
  return query.replace(/\$__(\w+)|\$\{(\w+):regex\}/g, (text, interval, name) => {
    if (interval) return intervals[interval] ?? text;
    if (chosen[name]) return `(${chosen[name].map(literal).join('|')})`;
    return VARIABLES.find((variable) => variable.name === name)?.allValue ?? text;
  });
}
