{{define "rename version"}}
update {{table .Table}} set version = {{str .To}}
where monitor = {{str .Monitor}} and evaluator = {{str .Evaluator}} and version = {{str .Version}}
{{end}}

{{define "rewound"}}where monitor = {{str .Monitor}} and bucket_start >= {{ts .To}}{{end}}

{{define "rewind metrics"}}delete from {{table "metrics"}} {{template "rewound" .}} and population = 0{{end}}

{{define "rewind segment metrics"}}delete from {{table "segment_metrics"}} {{template "rewound" .}} and population = 0{{end}}

{{define "rewind expectations"}}delete from {{table "expectations"}} {{template "rewound" .}}{{end}}

{{define "rewind buckets"}}delete from {{table "buckets"}} {{template "rewound" .}}{{end}}
