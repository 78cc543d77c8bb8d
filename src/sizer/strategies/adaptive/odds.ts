import { SHAPES } from './shapes.ts';

/** A shape whose weight falls below this is dropped until the next search, which saves most of the work. */
const NEGLIGIBLE = 0.00002;

/** How likely each shape is. */
export class Odds {
  /** The shapes that are still in the running. */
  shapes: number[] = SHAPES.map((_, shape) => shape);
  /** By shape. Those in the running add up to 1. */
  readonly weights: number[];

  constructor(weightOf: (shape: number) => number = () => 1) {
    this.weights = this.shapes.map(weightOf);
    this.normalise();
  }

  /** Brings the weights back to a sum of 1, after evidence has scaled them. */
  normalise(): void {
    const { weights } = this;
    const total = this.mean(() => 1);
    for (const shape of this.shapes) weights[shape]! /= total;
    if (this.shapes.every((shape) => weights[shape]! >= NEGLIGIBLE)) return;
    this.shapes = this.shapes.filter((shape) => weights[shape]! >= NEGLIGIBLE);
    this.normalise();
  }

  mean(valueOf: (shape: number) => number): number {
    let sum = 0;
    for (const shape of this.shapes) sum += this.weights[shape]! * valueOf(shape);
    return sum;
  }
}
