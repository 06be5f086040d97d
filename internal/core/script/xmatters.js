// The parts of the xMatters Integration Agent that apia_http uses. It returns the function that calls it.
(function (property) {
  const missing = (name, instead) =>
    Object.defineProperty(globalThis, name, {
      get() {
        throw new Error(`${name} is part of the Integration Agent, and doesn't exist here; ${instead}`);
      },
      set: (value) => Object.defineProperty(globalThis, name, { value, writable: true }),
      configurable: true,
    });
  missing("load", "put the code in this file");
  missing("XMIO", "make the call in an earlier step, and read its result from steps");
  for (const name of ["XML", "XMUtil", "WSUtil"]) missing(name, "an XML body is already parsed, as input");

  const logger = { ...console, trace() {}, fatal: console.error, isDebugEnabled: () => false };
  globalThis.IALOG = logger;
  globalThis.ServiceAPI = { getLogger: () => logger };
  globalThis.HttpVersion = { HTTP_1_0: "HTTP/1.0", HTTP_1_1: "HTTP/1.1" };
  globalThis.Header = function (name, value) {
    this.getName = () => String(name);
    this.getValue = () => String(value);
  };

  // There, a property is a Java string.
  const javaMethods = {
    contains: String.prototype.includes,
    equals(other) {
      return other != null && String(this) === String(other);
    },
    equalsIgnoreCase(other) {
      return other != null && this.toLowerCase() === String(other).toLowerCase();
    },
  };
  for (const [name, value] of Object.entries(javaMethods)) Object.defineProperty(String.prototype, name, { value, writable: true, configurable: true });

  const reply = { status: 200, headers: {}, body: null };
  const request = { getProperty: (name, fallback = null) => property(String(name)) ?? fallback, toString: () => property("http.request") };
  const response = {
    setHeader(header, value) {
      if (value !== undefined) header = new Header(header, value);
      reply.headers[header.getName().toLowerCase()] = header.getValue();
    },
    setStatusLine(_, status) {
      reply.status = Number(status);
    },
    setBodyString(text) {
      reply.body = text == null ? null : String(text);
    },
  };
  const answer = (returned) => {
    if (returned == null) return null;
    if (returned instanceof Promise) return returned.then(answer);
    return returned === response ? reply : { ...reply, body: returned };
  };
  return (apiaHTTP) => answer(apiaHTTP(request, response));
});
