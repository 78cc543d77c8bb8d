import { meanOf } from '../../mean.ts';
import type { Curve } from './curve.ts';
import { Odds } from './odds.ts';
import type { Round } from './rounds.ts';
import { shapesAt } from './shapes.ts';

/** Curves are compared at these multiples of the best size. */
const MULTIPLES = [1 / 8, 1 / 3, 1, 2.5, 6];
/** A shape resembles a curve if their log durations differ by about this much, once their levels agree. */
const LIKENESS = 0.15;
/** The weight of a shape that resembles nothing expected, since anything may have happened. */
const OPEN_MIND = 0.01;
/** A cost that falls leaves at least this share of a duration. */
const LEAST_LEFT = 0.1;
/** A change that spares the shape is this many times as likely as each other kind. */
const SAME_WEIGHT = 2;

/**
 * The odds of each shape after a change of speed. The time gained or lost is most likely spread over the whole curve,
 * or is a fixed cost, a cost per item, or contention, which grows as the square of the size.
 */
export function oddsAfterChange(before: Curve, bestSize: number, round: Round): Odds {
  const sizes = MULTIPLES.map((multiple) => Math.max(1, bestSize * multiple));
  const oldMs = (size: number): number => Math.exp(before.logMsAt(size));
  const extraMs = Math.exp(round.logMs) - oldMs(round.size);
  const withExtra = (power: number) => (size: number) =>
    Math.max(LEAST_LEFT * oldMs(size), oldMs(size) + extraMs * (size / round.size) ** power);
  const expected = [oldMs, withExtra(0), withExtra(1), withExtra(2)].map((ms) => sizes.map(ms).map(Math.log));

  const shapes = sizes.map((size) => shapesAt(Math.log(size)));
  const likeness = (shape: number, logMs: readonly number[]): number => {
    const gaps = shapes.map((at, i) => at(shape) - logMs[i]!);
    const level = meanOf(gaps, (gap) => gap);
    return Math.exp(-meanOf(gaps, (gap) => (gap - level) ** 2) / (2 * LIKENESS ** 2));
  };
  return new Odds(
    (shape) => OPEN_MIND + meanOf(expected, (logMs, i) => (i ? 1 : SAME_WEIGHT) * likeness(shape, logMs)),
  );
}
