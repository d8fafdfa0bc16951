Import:
  - configs/mv3dmae/metafile.yml
  - configs/simple3d_former/metafile.yml
