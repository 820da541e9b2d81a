// Each kind of syntax that has to be removed or rewritten, with a check of what it then does.

import { deepStrictEqual as same, AssertPredicate, type AssertionError } from "node:assert";
import type { Stats } from "node:fs";

interface Row<in out T = string> extends Partial<Stats> {
  [key: string]: unknown;
  value?: T;
}
type Unwrapped<T> = T extends Promise<infer U extends object> ? U : `${number}px` | -1;
namespace Only {
  export type Types = [AssertPredicate, AssertionError];
}
declare const absent: unique symbol;
export { Row, type Unwrapped };

enum Level { Low, Middle = 5, High, Both = Low | Middle, default = "d", "two words" = 9, }
same([Level.High, Level[5], Level.default, Level["two words"]], [6, "Both", "d", 9]);

function first(items: string): string;
function first<const T>(this: void, items: readonly T[], fallback?: T): T;
function first(items: any, fallback?: unknown): unknown {
  return items[0] ?? fallback;
}
same(first<number>([], 2), 2);

abstract class Shape<T> implements Iterable<T> {
  abstract area(): number;
  declare hidden: string;
  protected static readonly sides?: number = 4
  private *[Symbol.asyncIterator]() {}
  *[Symbol.iterator](): Iterator<T> {}
  constructor(public readonly name: string) {}
}
class Square extends Shape<number> {
  side!: number;
  constructor(private size = 3) {
    super("square")
  }
  override area(): number { return this.size ** 2; }
}
const square = new Square();
same([square.name, square.area(), "hidden" in square], ["square", 9, false]);

const isText = (value: unknown): value is string => typeof value === "string";
const wrap = async <T,>(value: T): Promise<{
  value: T;
}> => ({ value });
const make = () => <Row>{ value: "v" };
const pick = (flag: boolean) => (flag ? (n: number): number => n : (n: number) => -n);
same([isText("a"), await wrap(1), make(), pick(false)(1)], [true, { value: 1 }, { value: "v" }, -1]);

const counts = new Map<string, Array<number>>([["a", [1]]]);
let callback: ((n: number) => void) | undefined = undefined satisfies undefined;
const size = counts.get("a")!.length as number
(callback = () => {})(0);
for (const [key, list] of counts as Map<string, number[]>) same(`${key as string}${list[0]!}`, "a1");
try {
  throw new Error("thrown");
} catch (error: unknown) {
  same((error as Error).message, "thrown");
}

console.log("all hold");
