// Runs examples/consumer.mjs on the vectors, in one process and at each vector's time. It must pass all of them as it
// stands, and fail one with each of the bugs in bugs.mjs. Prints what went wrong, and exits 1 if anything did.
//   node vectors.mjs REPOSITORY SCRATCH_DIRECTORY
import crypto from 'node:crypto';
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { bugsIn } from './bugs.mjs';

const [repo, scratch] = process.argv.slice(2);
const RESULTS = { 0: 'valid', 1: 'invalid', 3: 'stale', 4: 'unavailable', 5: 'rewritten' };
const read = path => fs.existsSync(path) ? fs.readFileSync(path, 'utf8') : '';
const source = read(`${repo}/examples/consumer.mjs`);

// The vectors share most of their records, so each signature is verified only once.
const { verify } = crypto, verdicts = new Map(), keyText = new WeakMap();
crypto.verify = (algorithm, data, key, sig) => {
  const { x } = keyText.getOrInsertComputed(key, () => key.export({ format: 'jwk' }));
  return verdicts.getOrInsertComputed(`${x} ${sig.toString('hex')} ${data}`, () => verify(algorithm, data, key, sig));
};
syncBuiltinESMExports();

const vectors = JSON.parse(read(`${repo}/spec/vectors/index.json`)).filter(v => !v.name.startsWith('document-'));
for (const v of vectors) {
  v.dir = `${repo}/spec/vectors/${v.name}`;
  if (!v.pad) continue;
  fs.cpSync(v.dir, `${scratch}/${v.name}`, { recursive: true });
  v.dir = `${scratch}/${v.name}`;
  const file = `${v.dir}/site/${v.pad.file}`;
  fs.appendFileSync(file, ' '.repeat(v.pad.bytes - fs.statSync(file).size));
}

async function poll(consume, site) {
  let output = '', warnings = '';
  const args = [`${scratch}/pins`, site, `${scratch}/state`];
  const status = await consume(args, line => output += line, line => warnings += line);
  const warnedOnly = status === 0 && output !== '' && warnings.startsWith('stale');
  return { result: warnedOnly ? 'stale' : RESULTS[status], output, warnings };
}

// Returns how a consumer fails a vector, or undefined if it passes.
async function failure(consume, v) {
  Date.now = () => Date.parse(v.now);
  fs.writeFileSync(`${scratch}/pins`, v.pins.join('\n'));
  fs.rmSync(`${scratch}/state`, { force: true });
  if (fs.existsSync(`${v.dir}/earlier`)) await poll(consume, `${v.dir}/earlier`);
  const { result, output, warnings } = await poll(consume, `${v.dir}/site`);
  if (result !== v.result) return `it is ${result}, not ${v.result}: ${warnings}`;
  if (output !== read(`${v.dir}/expected.ndjson`)) return 'the output is not expected.ndjson';
  if (output === '') return undefined;
  const again = await poll(consume, `${v.dir}/site`);
  if (again.result !== v.result || again.output !== '') return `a second reading differs: ${again.warnings}`;
}

const compile = async text => (await import(`data:text/javascript,${encodeURIComponent(text)}`)).consume;

function complain(message) {
  console.error(message);
  process.exitCode = 1;
}

const sound = await compile(source);
for (const v of vectors) {
  const how = await failure(sound, v);
  if (how) complain(`${v.name}: ${how}`);
}

const bugs = bugsIn(source);
for (const { rule, name, text } of bugs) {
  const consume = await compile(text);
  let caught = false;
  for (const v of vectors) caught ||= v.rule === rule && await failure(consume, v) !== undefined;
  if (!caught) complain(`no vector of ${rule} catches a consumer that ${name}`);
}
console.log(`${vectors.length} vectors, ${bugs.length} bugs`);
