from prompt_eval.cli import main

main()
