# What all commands share: Hydra itself writes nothing, except multirun.yaml in a multirun's folder.
defaults:
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none
  - override hydra/launcher: side_by_side
  - _self_

hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${multirun_folder:}
    subdir: .
  help:
    template: |-
      Set any key as key=value, for example env.size=[11,11]. Choose from a group as group=name.
      Hydra's own flags are listed by --hydra-help.
      The keys are explained in the YAML files in ${hydra:runtime.config_sources.1.path}

      == Groups (env is for every command that plays a game, the others for train) ==
      $APP_CONFIG_GROUPS
      == Keys ==
      $CONFIG
