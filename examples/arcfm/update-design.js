// A custom message processor. What it returns becomes the reply's Payload.
function main(input) {
  const costly = input.WorkLocation.filter((location) => location.cost > 1000);
  return {
    Design: {
      mRID: input.mRID,
      status: costly.length > 0 ? "Pending Approval" : "Approved",
    },
  };
}
