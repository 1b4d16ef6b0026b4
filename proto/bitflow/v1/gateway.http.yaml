# The REST routes of gateway.proto. They stand here rather than in options, so that the protos
# import nothing from outside. Existing collectors and images depend on those without /v1/.
# The workflow trigger, /v1/watch and the pods' records for the history are served over HTTP alone.
type: google.api.Service
config_version: 3

http:
  rules:
    - selector: bitflow.v1.GatewayService.GetIP
      get: /ip
    - selector: bitflow.v1.GatewayService.GetDataSources
      get: /dataSources/{pod}
      response_body: urls
    - selector: bitflow.v1.GatewayService.TriggerUpdate
      post: /triggerUpdate
    - selector: bitflow.v1.GatewayService.GetStatus
      get: /status
    - selector: bitflow.v1.GatewayService.GetSummary
      get: /v1/summary
    - selector: bitflow.v1.GatewayService.GetSources
      get: /v1/sources
    - selector: bitflow.v1.GatewayService.GetSteps
      get: /v1/steps
    - selector: bitflow.v1.GatewayService.GetPods
      get: /v1/pods
    - selector: bitflow.v1.GatewayService.GetHealth
      get: /health
    - selector: bitflow.v1.GatewayService.GetStatistics
      get: /statistics
    - selector: bitflow.v1.GatewayService.ListMatchingSources
      get: /matchingSources
      response_body: steps
    - selector: bitflow.v1.GatewayService.GetMatchingSources
      get: /matchingSources/{step}
      response_body: sources
    - selector: bitflow.v1.GatewayService.ListNodes
      get: /v1/nodes
    - selector: bitflow.v1.GatewayService.GetGraph
      get: /v1/graph
    - selector: bitflow.v1.GatewayService.Explain
      get: /v1/steps/{step}/explanation
      additional_bindings:
        - get: /v1/sources/{source}/explanation
    - selector: bitflow.v1.GatewayService.GetPodLog
      get: /v1/steps/{step}/pods/{pod}/log
    - selector: bitflow.v1.GatewayService.TailSource
      get: /v1/sources/{source}/samples
    - selector: bitflow.v1.GatewayService.GetInstallation
      get: /v1/installation
    - selector: bitflow.v1.GatewayService.GetRegions
      get: /v1/regions
    - selector: bitflow.v1.GatewayService.GetWorkflows
      get: /v1/workflows
    - selector: bitflow.v1.GatewayService.GetFunctions
      get: /v1/functions
    - selector: bitflow.v1.GatewayService.GetDatabases
      get: /v1/databases
    - selector: bitflow.v1.GatewayService.ListIncidents
      get: /v1/incidents
    - selector: bitflow.v1.GatewayService.GetIncident
      get: /v1/incidents/{id}
    - selector: bitflow.v1.GatewayService.GetSourceHistory
      get: /v1/sources/{source}/history
    - selector: bitflow.v1.GatewayService.GetPodSources
      get: /v1/pods/{pod}/sources
    - selector: bitflow.v1.GatewayService.GetLabeledSources
      get: /v1/pods/{pod}/labeledSources
    - selector: bitflow.v1.GatewayService.SetConnectivity
      put: /state/job/{step}/pe/{pod}/connectivity
      body: "*"
    - selector: bitflow.v1.GatewayService.SyncRegion
      put: /state/job/{step}/pe/{pod}/region
      body: report
      response_body: directive
