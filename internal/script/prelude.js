// What every script finds beside the language itself.
(function (log) {
  const write = (level) => (...parts) =>
    log(level + parts.map((part) => (typeof part === "object" && !(part instanceof Error) ? JSON.stringify(part) : String(part))).join(" "));
  globalThis.console = { debug() {}, log: write(""), info: write(""), warn: write("warning: "), error: write("error: ") };

  // One call of a built-in function can't be interrupted, so those that make any size are bounded.
  const most = 2 ** 25;
  const bound = (size) => {
    if (size > most) throw new RangeError(`a script can't make ${size} characters or items at once; the most is ${most}`);
  };
  const guard = (owner, name, size) => {
    const native = owner[name];
    owner[name] = function (...args) {
      bound(size(this, args[0]));
      return native.apply(this, args);
    };
  };
  guard(String.prototype, "repeat", (text, count) => text.length * count);
  guard(String.prototype, "padStart", (_, length) => length);
  guard(String.prototype, "padEnd", (_, length) => length);
  guard(Array.prototype, "fill", (list) => list.length);
  guard(Array.prototype, "join", (list, glue) => list.length * Math.max(1, glue?.length ?? 1));
  guard(Array, "from", (_, source) => source?.length);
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
