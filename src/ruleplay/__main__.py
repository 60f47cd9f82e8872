from ruleplay.cli import main

main()
