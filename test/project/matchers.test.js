// Tests run outside jest's sandbox and its matchers inside, where each class has a twin.

test.each([
  [String, 'text'],
  [Number, 1],
  [Boolean, true],
  [BigInt, 1n],
  [Array, []],
  [Function, () => {}],
  [Object, Object.create(null)],
])('expect.any knows %p', (type, value) => {
  expect(value).toEqual(expect.any(type));
  expect(undefined).not.toEqual(expect.any(type));
});

test.each([
  ['errors', (n) => new Error(`${n}`)],
  ['dates', (n) => new Date(n)],
  ['maps', (n) => new Map([['key', n]])],
  ['sets', (n) => new Set([n])],
])('%s are compared by what they hold', (_name, make) => {
  expect({ value: make(1) }).toMatchObject({ value: make(1) });
  expect({ value: make(1) }).not.toMatchObject({ value: make(2) });
  expect(make(1)).not.toEqual(make(2));
});
