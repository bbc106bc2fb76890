from hfre.cli import main

main()
