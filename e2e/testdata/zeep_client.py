"""Calls the hub's web service as its WSDL says, and prints what came back as JSON."""
import datetime
import decimal
import json
import sys

import requests
import zeep
import zeep.helpers
import zeep.wsse

wsdl, user, password = sys.argv[1:]
session = requests.Session()
session.trust_env = False
session.auth = (user, password)
client = zeep.Client(wsdl, transport=zeep.Transport(session=session))
order = {
    "customer": {"name": "Müller & Söhne", "tags": ["007"]},
    "lines": [{"sku": "a", "count": 2, "price": decimal.Decimal("19.990")}, {"sku": "b", "count": 9007199254740993, "price": 1}],
    "due": datetime.datetime(2027, 1, 31, 9, 30, tzinfo=datetime.timezone.utc),
}
results = {}
for port in ["OrdersSoap", "OrdersSoap12"]:
    service = client.bind("Orders", port)
    results[port] = {"place": service.place(**order), "count": service.count(numbers=[7])}
    try:
        service.refuse()
    except zeep.exceptions.Fault as fault:
        results[port]["fault"] = [fault.code, fault.message]

session.auth = None
client.wsse = zeep.wsse.UsernameToken(user, password)
results["token"] = client.service.count(numbers=[])
print(json.dumps(zeep.helpers.serialize_object(results), default=str))
