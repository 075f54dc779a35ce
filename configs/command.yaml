# What all commands share: Hydra itself writes no folders and no logs.
defaults:
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none
  - _self_

hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: runs
    subdir: .
  help:
    template: |-
      Set any key as key=value, for example env.size=[11,11]. Choose from a group as group=name.
      Hydra's own flags are listed by --hydra-help.

      == Groups ==
      $APP_CONFIG_GROUPS
      == Keys ==
      $CONFIG
