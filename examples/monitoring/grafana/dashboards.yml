apiVersion: 1

providers:
  - name: batchwise
    type: file
    options:
      path: /batchwise/monitoring
