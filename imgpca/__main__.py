from imgpca.cli import main

main(prog_name="imgpca")
