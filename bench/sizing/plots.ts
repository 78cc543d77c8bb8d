import { writeFileSync } from 'node:fs';
import { type Panel, type Point, plot } from '../plot.ts';
import { CONTENDERS } from './contenders.ts';
import { type Sink, usualNoise } from './families.ts';
import { type Batch, simulator } from './simulate.ts';

const STRATEGIES = ['adaptive', 'hillClimb', 'costModel'];
const LENGTH = 1500;
const SEED = 1;

type Costs = Pick<Sink, 'cost' | 'changes'>;

const peaked = (size: number): number => 10 + 0.05 * size + (size / 300) ** 2;
const midway = (extra: (size: number) => number): Costs => ({
  changes: true,
  cost: (size: number, progress: number): number => peaked(size) + (Math.floor(progress * 3) === 1 ? extra(size) : 0),
});

const FIGURES: Record<string, Record<string, Costs>> = {
  steady: {
    'A peak': { cost: peaked },
    'A cliff at 600': { cost: (size) => 10 + 0.05 * size * (size > 600 ? 3 : 1) },
    'High latency': { cost: (size) => 20 + 0.01 * size },
  },
  changing: {
    'Latency comes and goes': midway(() => 150),
    'Contention comes and goes': midway((size) => (size / 50) ** 2),
  },
};

const toPoint = ({ atMs, size }: Batch): Point => [atMs / 1000, size];

function panelsOf(sink: Sink): Panel[] {
  const run = simulator(sink, LENGTH);
  return STRATEGIES.map((label) => {
    const { batches, ideal, efficiency } = run(CONTENDERS[label]!(SEED), SEED);
    return {
      title: `${sink.family}: ${Math.round(100 * efficiency)}%`,
      x: { label: 'seconds' },
      y: { label: 'batch size', log: true, spans: [1, 100_000] },
      series: [
        { label: 'smallest size within 5% of the peak', style: 'reference', points: ideal.map(toPoint) },
        { label, style: 'dots', points: batches.map(toPoint) },
      ],
    };
  });
}

/** Draws size against time for the three strategies on the same sinks, with the same noise. */
export function writePlots(): void {
  for (const [name, sinks] of Object.entries(FIGURES)) {
    const panels = Object.entries(sinks).flatMap(([family, sink]) =>
      panelsOf({ family, noise: usualNoise(0.15), ...sink }),
    );
    const title = `Simulated ${name} sinks: each batch's size, and the share of the best throughput reached`;
    const file = new URL(`../../docs/images/sizing-${name}.svg`, import.meta.url);
    writeFileSync(file, plot({ title, columns: STRATEGIES.length, panels }));
  }
}
