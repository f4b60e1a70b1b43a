const [TEST, WARM, SOURCE, BUILD] = ['test', 'test/support/warm', 'src', 'dist'].map(
  (folder) => new URL(`../../../${folder}/`, import.meta.url).href,
);

/**
 * A test that imports from src/ gets the build. Helpers load anew for each test file, under its
 * query, since they keep its servers and folders and clean up after it.
 */
export function resolve(specifier, context, next) {
  const { parentURL } = context;
  if (!parentURL?.startsWith(TEST) || !specifier.startsWith('.')) return next(specifier, context);
  const { href } = new URL(specifier, parentURL);
  const isHelper = href.startsWith(TEST) && !href.startsWith(WARM);
  return next(href.replace(SOURCE, BUILD) + (isHelper ? new URL(parentURL).search : ''), context);
}
