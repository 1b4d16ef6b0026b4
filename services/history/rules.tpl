{{- /* A database may be in any namespace, so templates/history.yaml has the right to find it. */}}
own: []
