function apia_http(httpRequestProperties, httpResponse) {
  var body = httpRequestProperties.getProperty("REQUEST_BODY");
  var requestPayload = body ? JSON.parse(body) : queryOf(httpRequestProperties.getProperty("http.request"));

  // The step before this one made the event.
  var eventID = steps.trigger.body.id;
  ServiceAPI.getLogger().info("Made the event " + eventID);

  httpResponse.setHeader(new Header("Content-Type", "application/json"));
  httpResponse.setStatusLine(HttpVersion.HTTP_1_1, 200);
  httpResponse.setBodyString(JSON.stringify({
    "xM Event ID": eventID,
    "Other Stuff": "Other value",
    "From Request": requestPayload.item
  }));
  return httpResponse;
}

// The values stay as they were sent. `input` has them decoded.
function queryOf(request) {
  var fields = {};
  (request.split("?")[1] || "").split("&").forEach(function (pair) {
    var parts = pair.split("=");
    fields[parts[0]] = parts[1];
  });
  return fields;
}
