from gridarena.cli import main

main()
