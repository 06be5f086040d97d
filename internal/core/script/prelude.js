// What every script finds beside the language itself. characters and items throw if a count is too high.
(function (log, characters, items) {
  const write = (level) => (...parts) =>
    log(level + parts.map((part) => (typeof part === "object" && !(part instanceof Error) ? JSON.stringify(part) : String(part))).join(" "));
  globalThis.console = { debug() {}, log: write(""), info: write(""), warn: write("warning: "), error: write("error: ") };

  // One call of a built-in function can't be interrupted, so those that make any size are bounded.
  const guard = (owner, name, bound, size) => {
    const native = owner[name];
    owner[name] = function (...args) {
      bound(size(this, args[0], args[1]));
      return native.apply(this, args);
    };
  };
  const length = (list) => list.length;
  const joined = (list, glue) => {
    items(list.length);
    let size = list.length * (glue?.length ?? 1);
    for (let i = 0; i < list.length; i++) if (typeof list[i] === "string") size += list[i].length;
    return size;
  };
  // Matches are counted only if there could be too many.
  const replaced = (count) => (text, pattern, replacement) =>
    typeof replacement === "string" && text.length * replacement.length > 2 ** 20 ? count(text, pattern) * replacement.length : 0;
  const matches = (text, pattern) => (pattern?.global ? (text.match(pattern)?.length ?? 0) : 1);
  guard(String.prototype, "repeat", characters, (text, count) => text.length * count);
  guard(String.prototype, "padStart", characters, (_, size) => size);
  guard(String.prototype, "padEnd", characters, (_, size) => size);
  guard(String.prototype, "replace", characters, replaced(matches));
  guard(String.prototype, "replaceAll", characters, replaced((text, pattern) => (pattern?.global ? matches(text, pattern) : text.split(pattern).length - 1)));
  guard(Array.prototype, "join", characters, joined);
  guard(Array, "from", items, (_, source) => source?.length);
  for (const name of ["fill", "sort", "toSorted", "toReversed", "toSpliced", "with"]) guard(Array.prototype, name, items, length);
  for (const name of ["ArrayBuffer", "Int8Array", "Uint8Array", "Uint8ClampedArray", "Int16Array", "Uint16Array", "Int32Array", "Uint32Array",
    "Float16Array", "Float32Array", "Float64Array", "BigInt64Array", "BigUint64Array"]) {
    delete globalThis[name];
  }

  // A name is made when it is first read, as most scripts use none of these.
  const lazily = (name, make) => {
    const set = (value) => Object.defineProperty(globalThis, name, { value, writable: true, configurable: true })[name];
    Object.defineProperty(globalThis, name, { get: () => set(make()), set, configurable: true });
  };

  const isJava = (name) => new Error(`${name} is Java, which scripts can't use here`);
  const provided = ["Header", "HttpVersion", "ServiceAPI"];
  const javaPackage = (path) =>
    new Proxy({}, {
      get(_, part) {
        if (typeof part === "symbol") return () => path;
        const name = path ? `${path}.${part}` : part;
        if (provided.includes(part) && part in globalThis) return globalThis[part];
        if (/^[A-Z]/.test(part)) throw isJava(`the class ${name}`);
        return javaPackage(name);
      },
    });
  for (const root of ["java", "javax", "com", "org"]) lazily(root, () => javaPackage(root));
  lazily("Packages", () => javaPackage(""));
  globalThis.importClass = () => {};
  globalThis.importPackage = (name) => {
    throw isJava(`the package ${name}`);
  };
  globalThis.Java = {
    type(name) {
      throw isJava(`the class ${name}`);
    },
  };
});
