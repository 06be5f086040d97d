package activities

// integrationStarter is what an integration needs of the starter.
type integrationStarter interface{} // TODO
