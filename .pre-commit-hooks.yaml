- id: moabsim-lint
  name: moabsim lint
  description: Find mistakes in moab.cfg and maui.cfg, and in ERB and Jinja templates of them.
  entry: moabsim lint
  language: python
  files: '(^|/)[^/]*(moab|maui)[^/]*\.cfg(\.(erb|j2|jinja2?|tt))?$'
  require_serial: true
