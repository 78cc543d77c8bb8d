import { describe, test } from 'vitest';
import { ALERTS, expectPromtoolToPass, expectRuleTestToPass, ROUTES, seriesOf } from './promtool.ts';

const items = (outcome) => `items_total{batchwise_outcome="${outcome}"}`;
const SEARCHING = 'sizer_mode{batchwise_mode="searching"}';
const SETTLED = 'sizer_mode{batchwise_mode="surveillance"}';
const DEMAND = 'sizer_limited{batchwise_limited_by="demand"}';
const BATCHES = 'batch_size_count';

test('promtool accepts the rules', () => expectPromtoolToPass(['check', 'rules', ALERTS]));

describe.each(ROUTES)('with metrics $route', ({ seconds }) => {
  const AGE = `batch_oldest_age${seconds}`;
  const healthy = {
    [items('written')]: '0+60000x90',
    [items('failed')]: '0x90',
    [BATCHES]: '0+600x90',
    [AGE]: '0.1x90',
    [SEARCHING]: '1 0x89',
    [SETTLED]: '0 1x89',
    [DEMAND]: '0x90',
    queue_size: '100x90',
  };
  const searching = { [SEARCHING]: '1x90', [SETTLED]: '0x90' };
  const stopped = { [items('written')]: '0+60000x25 1500000x65', [BATCHES]: '0+600x25 15000x65', [AGE]: '0x90' };

  /** Of a process with `changes` and a healthy one beside it, over 90 minutes. */
  const expectAlertsEverFired = (changes, alerts) =>
    expectRuleTestToPass({
      input_series: [...seriesOf('orders', 'a', { ...healthy, ...changes }), ...seriesOf('orders', 'b', healthy)],
      promql_expr_test: [
        {
          expr: 'group by (alertname, batchwise_name) (count_over_time(ALERTS{alertstate="firing"}[90m]))',
          eval_time: '90m',
          exp_samples: alerts.map((alert) => ({ labels: `{alertname="${alert}",batchwise_name="orders"}`, value: 1 })),
        },
      ],
    });

  test.each([
    ['BatchwiseItemsFailing', 'items fail', { [items('failed')]: '0+3000x90' }],
    ['BatchwiseItemsFailing', 'items end uncertain', { [items('uncertain')]: '0+3000x90' }],
    ['BatchwiseItemsFailing', 'a full queue rejects items', { [items('rejected')]: '0+3000x90' }],
    ['BatchwiseBatchStuck', 'a batch never returns', { [AGE]: '0x10 30+60x79' }],
    ['BatchwiseQueueGrowing', 'the queue grows', { queue_size: '0+1000x90' }],
    [
      'BatchwiseQueueGrowing',
      'the queue grows with dips',
      { queue_size: Array.from({ length: 90 }, (_, minute) => minute * 1000 + (minute % 2) * 3000).join(' ') },
    ],
    ['BatchwiseSearchNeverSettles', 'a busy writer goes on searching', searching],
  ])('%s alone fires when %s', (alert, _, changes) => expectAlertsEverFired(changes, [alert]));

  test.each([
    ['a healthy writer', {}],
    ['a few bad items', { [items('failed')]: '0+10x90' }],
    ['an aborted import', { [items('unsent')]: '0x10 5000000x79' }],
    ['slow batches that return', { [AGE]: '5 50 20 70 10 45x85' }],
    ['a large import that drains', { queue_size: '0x20 6000000-60000x69' }],
    ['a queue that swings', { queue_size: '0 20000 40000 60000 80000 '.repeat(18).trim() }],
    ['a search of ten minutes', { [SEARCHING]: '1x10 0x79', [SETTLED]: '0x10 1x79' }],
    ['a search with few batches', { ...searching, [BATCHES]: '0+2x90' }],
    ['a search with part-full batches', { ...searching, [DEMAND]: '1x90' }],
    ['a writer that goes idle in a search', { ...searching, ...stopped, queue_size: '0x90' }],
    ['a writer closed in a search', { ...searching, ...stopped, [SEARCHING]: '1x25 0x65', queue_size: '100x25 0x65' }],
  ])('nothing fires for %s', (_, changes) => expectAlertsEverFired(changes, []));
});
